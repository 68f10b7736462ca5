import { deleteNamespace, saveNamespace, useNamespaces, type Namespace } from "../api/namespaces";
import { formatCount } from "../lib/format";
import { DEFAULT_NAMESPACE, href, useListParams } from "../lib/route";
import { useViewer } from "../shell/viewer";
import { useText } from "../text";
import { Absent } from "../ui/Badge";
import { Button } from "../ui/Button";
import { FormDialog, useDialog, type Closable, type Values } from "../ui/Dialog";
import { TextField } from "../ui/Field";
import { SearchBox } from "../ui/Filters";
import { PagedTable } from "../ui/Listing";
import { Await } from "../ui/Notice";
import { Page } from "../ui/Page";
import type { Column } from "../ui/Table";
import { RemoveButton } from "./RemoveButton";

function NamespaceDialog({ space, onClose }: Closable & { space?: Namespace }) {
  const t = useText();
  const save = (value: Values) =>
    saveNamespace(!space, {
      namespaceId: space?.namespace ?? value("id"),
      namespaceName: value("name"),
      namespaceDesc: value("desc"),
    });
  return (
    <FormDialog
      title={space ? t.common.editing(space.namespace) : t.namespaces.create}
      submit={space ? t.common.save : t.common.create}
      done={t.common.saved}
      action={save}
      onClose={onClose}
    >
      {!space && <TextField label={t.namespaces.id} hint={t.namespaces.idHint} name="id" maxLength={64} />}
      <TextField label={t.namespaces.name} name="name" defaultValue={space?.namespaceShowName} required />
      <TextField label={t.common.description} name="desc" defaultValue={space?.namespaceDesc ?? ""} />
    </FormDialog>
  );
}

export function NamespacesPage() {
  const t = useText();
  const { isAdmin } = useViewer();
  const { search, pageNo, pageSize } = useListParams();
  const [dialog, open] = useDialog();
  const loaded = useNamespaces(true);
  const edit = (space?: Namespace) => () => open((closable) => <NamespaceDialog space={space} {...closable} />);

  const columns: Column<Namespace>[] = [
    {
      title: t.namespaces.name,
      look: "main",
      cell: (space) => <a href={href("services", { ns: space.namespace })}>{space.namespaceShowName}</a>,
    },
    { title: t.namespaces.id, look: "mono", cell: (space) => space.namespace },
    { title: t.common.description, cell: (space) => space.namespaceDesc ?? <Absent /> },
    {
      title: t.configs.title,
      look: "number",
      cell: (space) => <a href={href("configs", { ns: space.namespace })}>{formatCount(space.configCount)}</a>,
    },
  ];
  const actions = (space: Namespace) =>
    space.namespace !== DEFAULT_NAMESPACE && (
      <>
        <Button look="quiet" onClick={edit(space)}>
          {t.common.edit}
        </Button>
        <RemoveButton
          open={open}
          verb={t.common.delete}
          question={t.namespaces.deleteQuestion(space.namespaceShowName)}
          action={() => deleteNamespace(space.namespace)}
        />
      </>
    );
  if (isAdmin) columns.push({ title: t.common.actions, look: "actions", cell: actions });

  const pageOf = (all: Namespace[]) => {
    const wanted = search.trim().toLowerCase();
    const found = all.filter((space) => `${space.namespace} ${space.namespaceShowName}`.toLowerCase().includes(wanted));
    return { totalCount: found.length, pageItems: found.slice((pageNo - 1) * pageSize, pageNo * pageSize) };
  };
  const create = (
    <Button look="primary" icon="plus" onClick={edit()}>
      {t.namespaces.create}
    </Button>
  );
  return (
    <Page title={t.namespaces.title} actions={isAdmin && create}>
      <section className="card">
        <div className="toolbar">
          <SearchBox label={t.namespaces.search} />
        </div>
        <Await loaded={loaded}>
          {(all) => (
            <PagedTable page={pageOf(all)} fresh columns={columns} rowKey={(space) => space.namespace} empty={null} />
          )}
        </Await>
      </section>
      {dialog}
    </Page>
  );
}

import { useState } from "react";

import { useConfigs, type ListedConfig } from "../api/configs";
import { CONFIG_TYPES } from "../editor/setup";
import { formatTime } from "../lib/format";
import { href, refine, useRoute } from "../lib/route";
import { useViewer } from "../shell/viewer";
import { useText } from "../text";
import { Absent, Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { useDialog } from "../ui/Dialog";
import { Select } from "../ui/Field";
import { SearchBox } from "../ui/Filters";
import { Icon } from "../ui/Icon";
import { Listing } from "../ui/Listing";
import { Empty } from "../ui/Notice";
import { Page } from "../ui/Page";
import type { Column } from "../ui/Table";
import { configHref } from "./links";
import { CloneDialog, DeleteDialog, ExportDialog, ImportDialog } from "./TransferDialogs";

function Name({ ns, config }: { ns: string; config: ListedConfig }) {
  const t = useText();
  return (
    <>
      <a href={configHref({ namespaceId: ns, ...config })}>{config.dataId}</a>
      {config.hasBeta && <Badge tone="warn">{t.beta.title}</Badge>}
      {config.declaredBy && <Badge title={t.config.declared(config.declaredBy)}>{t.config.readOnly}</Badge>}
      {config.desc && <small>{config.desc}</small>}
    </>
  );
}

export function ConfigsPage() {
  const t = useText();
  const { ns, params } = useRoute();
  const { isAdmin } = useViewer();
  const [dialog, open] = useDialog();
  const loaded = useConfigs(ns, { type: params.type, content: params.content });

  // Only what is on the screen counts as chosen, so that nothing is deleted unseen.
  const [ticked, setTicked] = useState<string[]>([]);
  const rows = loaded.data?.pageItems ?? [];
  const chosen = rows.filter(({ id }) => ticked.includes(id));
  const tickBox = (label: string, configs: ListedConfig[]) => {
    const checked = configs.every((config) => chosen.includes(config));
    const others = chosen.filter((config) => !configs.includes(config));
    const toggle = () => setTicked([...others, ...(checked ? [] : configs)].map(({ id }) => id));
    return <input type="checkbox" aria-label={label} checked={checked} onChange={toggle} />;
  };
  const opener = (Kind: typeof CloneDialog) => () =>
    open((closable) => <Kind ns={ns} configs={chosen} {...closable} />);

  const columns: Column<ListedConfig>[] = [
    {
      title: tickBox(t.configs.selectAll, rows),
      look: "check",
      cell: (row) => tickBox(t.configs.select(row.dataId), [row]),
    },
    { title: t.config.dataId, look: "main", cell: (config) => <Name {...{ ns, config }} /> },
    { title: t.common.group, cell: (config) => config.groupName },
    { title: t.config.type, cell: (config) => <Badge>{config.type}</Badge> },
    { title: t.common.application, cell: (config) => config.appName || <Absent /> },
    { title: t.config.modified, look: "short", cell: (config) => formatTime(config.modifyTime) },
  ];
  const toolbar = (
    <>
      <SearchBox label={t.configs.search} />
      <SearchBox label={t.configs.searchContent} name="content" />
      <Select
        aria-label={t.config.type}
        value={params.type ?? ""}
        options={[["", t.configs.anyType], ...CONFIG_TYPES.map((type) => [type, type] as const)]}
        onChange={(event) => refine({ type: event.target.value, page: "" })}
      />
      {chosen.length > 0 && (
        <div className="row end">
          <span className="muted">{t.configs.selected(chosen.length)}</span>
          <Button onClick={opener(CloneDialog)}>{t.transfer.clone}</Button>
          <Button onClick={opener(DeleteDialog)}>{t.common.delete}</Button>
        </div>
      )}
    </>
  );
  const actions = (
    <>
      <Button onClick={opener(ImportDialog)}>{t.transfer.import}</Button>
      <Button onClick={opener(ExportDialog)}>{t.transfer.export}</Button>
      <a className="button primary" href={href("new-config", { ns })}>
        <Icon name="plus" />
        {t.configs.create}
      </a>
    </>
  );
  return (
    <Page title={t.configs.title} actions={actions}>
      <Listing
        {...{ loaded, columns, toolbar }}
        rowKey={(config) => `${config.groupName}/${config.dataId}`}
        empty={<Empty title={t.configs.none(ns)} hint={isAdmin ? t.configs.noneHint : t.list.grantsHint} />}
      />
      {dialog}
    </Page>
  );
}

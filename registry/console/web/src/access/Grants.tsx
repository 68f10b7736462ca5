import { addGrant, removeGrant, useGrants, type Grant } from "../api/accounts";
import { useRoute } from "../lib/route";
import { useNamespaceOptions } from "../shell/NamespaceSwitch";
import { useText } from "../text";
import { Badge } from "../ui/Badge";
import { FormDialog, type Closable, type OpenDialog, type Values } from "../ui/Dialog";
import { SelectField, TextField } from "../ui/Field";
import { SearchBox } from "../ui/Filters";
import { Listing } from "../ui/Listing";
import { Empty } from "../ui/Notice";
import { RemoveButton } from "./RemoveButton";
import { RoleField } from "./Roles";

function grantsOf(value: Values): Grant[] {
  const [kind, name] = [value("kind"), value("name").trim()];
  // `*/name` would also cover any name that ends in `/name`.
  const kinds = kind === "*" ? ["naming", "config"] : [kind];
  const objects = kind === "*" && name === "*" ? ["*"] : kinds.map((each) => `${each}/${name}`);
  return objects.map((object) => ({
    role: value("role"),
    resource: `${value("namespace")}:${value("group").trim()}:${object}`,
    action: value("action") as Grant["action"],
  }));
}

export function GrantDialog({ onClose }: Closable) {
  const t = useText();
  const { ns } = useRoute();
  async function save(value: Values) {
    for (const grant of grantsOf(value)) await addGrant(grant);
  }
  return (
    <FormDialog
      title={t.grants.create}
      size="medium"
      submit={t.common.save}
      done={t.common.saved}
      action={save}
      onClose={onClose}
    >
      <RoleField />
      <div className="pair">
        <SelectField
          label={t.common.namespace}
          name="namespace"
          defaultValue={ns}
          options={[...useNamespaceOptions(ns), ["*", t.common.all]]}
        />
        <TextField label={t.common.group} name="group" defaultValue="*" required />
      </div>
      <div className="pair">
        <SelectField label={t.grants.kind} name="kind" options={Object.entries(t.grants.kinds)} />
        <TextField label={t.grants.name} hint={t.grants.wildcardHint} name="name" defaultValue="*" required />
      </div>
      <SelectField label={t.grants.action} name="action" options={Object.entries(t.grants.actions)} />
    </FormDialog>
  );
}

export function Grants({ open }: { open: OpenDialog }) {
  const t = useText();
  const actions = (grant: Grant) => (
    <RemoveButton
      open={open}
      verb={t.grants.revoke}
      question={t.grants.revokeQuestion(grant.role, grant.resource)}
      action={() => removeGrant(grant)}
    />
  );
  return (
    <Listing
      loaded={useGrants()}
      columns={[
        { title: t.access.role, look: "main", cell: (grant: Grant) => grant.role },
        { title: t.grants.resource, cell: (grant) => <code>{grant.resource}</code> },
        {
          title: t.grants.action,
          cell: ({ action }) => <Badge tone={action === "r" ? "neutral" : "info"}>{t.grants.actions[action]}</Badge>,
        },
        { title: t.common.actions, look: "actions", cell: actions },
      ]}
      rowKey={(grant) => JSON.stringify(grant)}
      toolbar={<SearchBox label={t.roles.search} />}
      empty={<Empty title={t.grants.none} hint={t.grants.noneHint} />}
    />
  );
}

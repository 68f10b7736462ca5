import { useViewer } from "../shell/viewer";
import { useText } from "../text";
import { Button } from "../ui/Button";
import { useDialog } from "../ui/Dialog";
import { Notice } from "../ui/Notice";
import { Page, Tabs, useTab } from "../ui/Page";
import { GrantDialog, Grants } from "./Grants";
import { RoleDialog, Roles } from "./Roles";
import { UserDialog, Users } from "./Users";

const TABS = ["users", "roles", "grants"] as const;
const PARTS = { users: [Users, UserDialog], roles: [Roles, RoleDialog], grants: [Grants, GrantDialog] } as const;

export function AccessPage() {
  const t = useText();
  const { username } = useViewer();
  const tab = useTab(TABS);
  const [List, Creator] = PARTS[tab];
  const [dialog, open] = useDialog();
  const create = (
    <Button look="primary" icon="plus" onClick={() => open((closable) => <Creator {...closable} />)}>
      {t[tab].create}
    </Button>
  );
  return (
    <Page title={t.access.title} actions={create}>
      <Tabs names={TABS} label={(name) => t[name].title} />
      {username === undefined && <Notice tone="info">{t.access.loginOff}</Notice>}
      <List open={open} />
      {dialog}
    </Page>
  );
}

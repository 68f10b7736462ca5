import { changePassword } from "../api/accounts";
import { useText, type Text } from "../text";
import { FormDialog, type Closable, type Values } from "../ui/Dialog";
import { TextField } from "../ui/Field";

export function PasswordFields() {
  const t = useText().access;
  const secret = { type: "password", autoComplete: "new-password", required: true };
  return (
    <>
      <TextField label={t.password} name="password" {...secret} />
      <TextField label={t.repeatPassword} name="repeated" {...secret} />
    </>
  );
}

export function readPassword(value: Values, t: Text) {
  if (value("password") !== value("repeated")) throw new Error(t.access.passwordsDiffer);
  return value("password");
}

export function PasswordDialog({ username, onClose }: Closable & { username: string }) {
  const t = useText();
  const save = async (value: Values) => changePassword(username, readPassword(value, t));
  return (
    <FormDialog
      title={t.users.changePassword}
      submit={t.common.save}
      done={t.common.saved}
      action={save}
      onClose={onClose}
    >
      <p>{t.users.changePasswordHint(username)}</p>
      <PasswordFields />
    </FormDialog>
  );
}

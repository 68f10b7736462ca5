import { logIn } from "../api/accounts";
import { ApiError, login } from "../api/http";
import { useStore } from "../lib/store";
import { useText } from "../text";
import { Button } from "../ui/Button";
import { useSubmit } from "../ui/Dialog";
import { TextField } from "../ui/Field";
import { Failure, Notice } from "../ui/Notice";
import { Brand } from "./Brand";
import { Preferences } from "./Preferences";

export function LoginPage() {
  const t = useText();
  const former = useStore(login);
  const { busy, error, onSubmit } = useSubmit((value) => logIn(value("username"), value("password")));
  const refused = error instanceof ApiError && error.status === 403;
  return (
    <main className="login">
      <Brand />
      <form className="card" onSubmit={onSubmit}>
        <h1>{t.login.title}</h1>
        {former && !error && <Notice tone="info">{t.login.expired}</Notice>}
        <TextField
          label={t.access.username}
          name="username"
          autoComplete="username"
          defaultValue={former?.username}
          autoFocus
          required
        />
        <TextField label={t.access.password} name="password" type="password" autoComplete="current-password" required />
        {error && (refused ? <Notice tone="bad">{t.login.refused}</Notice> : <Failure error={error} />)}
        <Button type="submit" look="primary" aria-busy={busy}>
          {t.login.submit}
        </Button>
        <small>{t.login.hint}</small>
      </form>
      <Preferences />
    </main>
  );
}

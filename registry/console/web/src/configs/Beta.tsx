import { fieldsOf, stopBeta } from "../api/configs";
import { Diff } from "../editor/Diff";
import { navigate } from "../lib/route";
import { useText } from "../text";
import { Button } from "../ui/Button";
import { Confirm, useDialog, type Closable } from "../ui/Dialog";
import { Empty } from "../ui/Notice";
import type { PartProps } from "./ConfigPage";
import { useDraft } from "./drafts";
import { configHref } from "./links";
import { PublishDialog } from "./PublishDialog";

export function Beta({ configKey, config, editable }: PartProps) {
  const t = useText().beta;
  const [draft, setDraft] = useDraft(configKey);
  const [dialog, open] = useDialog();
  const { formal, beta } = config;

  function running(version: NonNullable<typeof beta>) {
    const fields = fieldsOf(version);
    const edit = () => {
      setDraft({ base: config, fields });
      navigate(configHref(configKey));
    };
    const stop = (closable: Closable) => (
      <Confirm
        title={t.stop}
        submit={t.stop}
        question={t.stopQuestion}
        done={t.stopped}
        action={() => stopBeta(configKey)}
        {...closable}
      />
    );
    const promote = (closable: Closable) => (
      <PublishDialog {...{ configKey, fields }} base={config} endsBeta {...closable} />
    );
    return (
      <>
        <div className="toolbar">
          <span className="muted">{t.addresses}</span>
          <div className="chips">
            {[...new Set(version.betaIps.split(","))].map((ip) => (
              <code key={ip}>{ip}</code>
            ))}
          </div>
          {editable && (
            <div className="row end">
              <Button onClick={edit} disabled={draft !== undefined} title={draft && t.draftInTheWay}>
                {t.edit}
              </Button>
              <Button onClick={() => open(stop)}>{t.stop}</Button>
              <Button look="primary" onClick={() => open(promote)}>
                {t.promote}
              </Button>
            </div>
          )}
        </div>
        <Diff
          type={version.type}
          before={{ label: t.others, content: formal?.content ?? "" }}
          after={{ label: t.title, content: version.content }}
        />
      </>
    );
  }
  return (
    <>
      <section className="card">{beta ? running(beta) : <Empty title={t.none} hint={t.noneHint} />}</section>
      {dialog}
    </>
  );
}

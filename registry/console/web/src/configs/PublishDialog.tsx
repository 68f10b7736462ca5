import { useMemo, useState } from "react";

import { publish, readConfig, stopBeta, type Config, type ConfigKey, type Fields } from "../api/configs";
import { ApiError } from "../api/http";
import { useRefresh } from "../api/useApi";
import { Diff } from "../editor/Diff";
import { findProblem } from "../editor/syntax";
import { formatTime, splitList } from "../lib/format";
import { useText } from "../text";
import { FormDialog, type Closable, type Values } from "../ui/Dialog";
import { TextField } from "../ui/Field";
import { Notice } from "../ui/Notice";

interface Props extends Closable {
  configKey: ConfigKey;
  /** The config that the user was looking at. Any other is replaced only after it has been shown to them. */
  base: Config;
  fields: Fields;
  offerBeta?: boolean;
  endsBeta?: boolean;
  /** Told of the edits that are made here to settle a conflict. */
  onEdit?: (fields: Fields) => void;
  onPublished?: (asBeta: boolean) => void;
}

function DetailChanges({ before, after }: { before: Fields; after: Fields }) {
  const t = useText();
  const labels = {
    type: t.config.type,
    desc: t.common.description,
    appName: t.common.application,
    configTags: t.config.tags,
  };
  const changed = (Object.keys(labels) as (keyof typeof labels)[]).filter((name) => before[name] !== after[name]);
  return changed.map((name) => (
    <p key={name} className="detail-change">
      {labels[name]} <del>{before[name] || "–"}</del> → <ins>{after[name] || "–"}</ins>
    </p>
  ));
}

export function PublishDialog({ configKey, base, fields, offerBeta, endsBeta, onEdit, onPublished, onClose }: Props) {
  const t = useText();
  const refresh = useRefresh();
  const [asBeta, setAsBeta] = useState(false);
  const [content, setContent] = useState(fields.content);
  // What the diff was started with. It changes only with a conflict, so that typing in the diff does not rebuild it.
  const [shown, setShown] = useState({ config: base, content });
  const versionOf = (config: Config) => (asBeta ? config.beta : config.formal);
  const replaced = versionOf(shown.config);
  const compared = replaced ?? shown.config.formal;
  const inConflict = replaced?.revision !== versionOf(base)?.revision;
  const problem = useMemo(() => findProblem(fields.type, content, t), [fields.type, content, t]);

  async function send(value: Values) {
    const betaIps = asBeta ? splitList(value("betaIps")).join(",") : undefined;
    // With no address, a beta would go to everyone.
    if (betaIps === "") throw new Error(t.publish.noAddress);
    const configTags = fields.configTags.replaceAll("，", ",");
    try {
      await publish(configKey, { ...fields, configTags, content }, replaced, betaIps);
    } catch (error) {
      if (!(error instanceof ApiError && error.status === 409)) throw error;
      const config = await readConfig(configKey);
      if (config.formal?.declaredBy || versionOf(config)?.revision === replaced?.revision) throw error;
      setShown({ config, content });
      return "stay";
    }
    if (endsBeta) await stopBeta(configKey);
    await refresh();
    onPublished?.(asBeta);
  }
  const edit = (next: string) => {
    setContent(next);
    onEdit?.({ ...fields, content: next });
  };
  const choice = (beta: boolean, label: string) => (
    <label>
      <input
        type="radio"
        name="audience"
        checked={asBeta === beta}
        onChange={() => {
          setAsBeta(beta);
          setShown({ ...shown, content });
        }}
      />
      {label}
    </label>
  );

  return (
    <FormDialog
      title={t.publish.title(configKey.dataId)}
      size="wide"
      submit={
        inConflict ? t.publish.replace : problem ? t.publish.anyway : asBeta ? t.publish.asBeta : t.publish.submit
      }
      danger={inConflict || problem !== undefined}
      done={t.publish.done}
      action={send}
      onClose={onClose}
    >
      {offerBeta && base.formal && (
        <div className="choices" role="radiogroup" aria-label={t.publish.audience}>
          {choice(false, t.publish.everyone)}
          {choice(true, t.publish.someAddresses)}
        </div>
      )}
      {asBeta && (
        <TextField
          label={t.beta.addresses}
          hint={t.beta.addressesHint}
          name="betaIps"
          defaultValue={base.beta?.betaIps}
          required
        />
      )}
      {!asBeta && !endsBeta && !inConflict && shown.config.beta && <Notice tone="info">{t.publish.betaStays}</Notice>}
      {inConflict && (
        <Notice tone="bad">
          {replaced
            ? t.publish.conflict(replaced.modifyUser || t.publish.someone, formatTime(replaced.modifyTime))
            : t.publish.deletedMeanwhile}
        </Notice>
      )}
      {problem && <Notice tone="warn">{t.syntax.at(problem.line, problem.message)}</Notice>}
      {compared && <DetailChanges before={compared} after={fields} />}
      <Diff
        type={fields.type}
        before={{ label: inConflict ? t.publish.theirs : t.publish.current, content: compared?.content ?? "" }}
        after={{ label: t.publish.yours, content: shown.content }}
        onChange={inConflict ? edit : undefined}
      />
      {/* Asked anew for each conflict, so that a double click cannot replace what nobody has seen. */}
      {inConflict && (
        <div key={replaced?.revision} className="choices">
          <label>
            <input type="checkbox" required />
            {t.publish.compared}
          </label>
        </div>
      )}
    </FormDialog>
  );
}

import { useState, type ReactNode } from "react";

import {
  cloneConfigs,
  deleteConfig,
  exportConfigs,
  importConfigs,
  POLICIES,
  type ListedConfig,
  type TransferReport,
} from "../api/configs";
import { formatTime } from "../lib/format";
import { useNamespaceOptions } from "../shell/NamespaceSwitch";
import { useText } from "../text";
import { Confirm, Dialog, FormDialog, type Closable, type Values } from "../ui/Dialog";
import { SelectField, TextField } from "../ui/Field";
import { Notice } from "../ui/Notice";

interface Props extends Closable {
  ns: string;
  configs: Pick<ListedConfig, "id" | "dataId" | "groupName">[];
}

function Report({ report }: { report: TransferReport }) {
  const t = useText().transfer;
  const { succCount, skipCount, failData = [], skipData = [], unrecognizedData = [] } = report;
  const notes = [
    ...failData.map((item) => `${item.group}/${item.dataId}: ${item.reason}`),
    ...skipData.map((item) => `${item.group}/${item.dataId}: ${t.skipped}`),
    ...unrecognizedData.map((item) => `${item.itemName}: ${t.unrecognised}`),
  ];
  return (
    <>
      <Notice tone={notes.length > 0 ? "warn" : "ok"}>{t.outcome(succCount, skipCount, failData.length)}</Notice>
      <ul className="names">
        {notes.map((note, index) => (
          <li key={index}>{note}</li>
        ))}
      </ul>
    </>
  );
}

/** Asks what to do about configs that exist, runs the transfer, and reports on it. */
function TransferDialog(
  props: Closable & {
    verb: string;
    run: (value: Values, form: FormData) => Promise<TransferReport>;
    children: ReactNode;
  },
) {
  const t = useText().transfer;
  const [report, setReport] = useState<TransferReport>();
  const frame = { title: props.verb, size: "medium", onClose: props.onClose } as const;
  if (report) {
    return (
      <Dialog {...frame}>
        <Report report={report} />
      </Dialog>
    );
  }
  const action = async (value: Values, form: FormData) => {
    setReport(await props.run(value, form));
    return "stay";
  };
  return (
    <FormDialog {...frame} submit={props.verb} action={action}>
      {props.children}
      <SelectField label={t.policy} name="policy" options={POLICIES.map((policy) => [policy, t.policies[policy]])} />
    </FormDialog>
  );
}

export function ImportDialog({ ns, onClose }: Props) {
  const t = useText().transfer;
  const run = (value: Values, form: FormData) => importConfigs(ns, value("policy"), form.get("file") as File);
  return (
    <TransferDialog verb={t.import} run={run} onClose={onClose}>
      <TextField label={t.archive} hint={t.archiveHint(ns)} name="file" type="file" accept=".zip" required />
    </TransferDialog>
  );
}

export function CloneDialog({ ns, configs, onClose }: Props) {
  const t = useText();
  const run = (value: Values) =>
    cloneConfigs(
      value("target"),
      value("policy"),
      configs.map(({ id }) => ({
        configId: id,
        targetDataId: value(`id-${id}`),
        targetGroupName: value(`group-${id}`),
      })),
    );
  return (
    <TransferDialog verb={t.transfer.clone} run={run} onClose={onClose}>
      <SelectField label={t.transfer.target} name="target" defaultValue={ns} options={useNamespaceOptions(ns)} />
      <fieldset className="field">
        <legend>{t.transfer.newNames}</legend>
        {configs.map(({ id, dataId, groupName }) => (
          <div key={id} className="pair">
            <input name={`id-${id}`} aria-label={t.config.dataId} defaultValue={dataId} required />
            <input name={`group-${id}`} aria-label={t.common.group} defaultValue={groupName} required />
          </div>
        ))}
      </fieldset>
    </TransferDialog>
  );
}

const DOWNLOAD_PATIENCE_MILLIS = 60_000;

export function ExportDialog({ ns, configs, onClose }: Props) {
  const t = useText().transfer;
  async function download() {
    const link = document.createElement("a");
    link.href = URL.createObjectURL(
      await exportConfigs(
        ns,
        configs.map(({ id }) => id),
      ),
    );
    link.download = `nacos_config_export_${ns}_${formatTime(Date.now()).replace(/\D/g, "")}.zip`;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), DOWNLOAD_PATIENCE_MILLIS);
  }
  const question = configs.length > 0 ? t.exportSome(configs.length) : t.exportAll(ns);
  return (
    <Confirm
      title={t.export}
      submit={t.export}
      danger={false}
      question={question}
      action={download}
      onClose={onClose}
    />
  );
}

export function DeleteDialog({ ns, configs, onClose }: Props) {
  const t = useText();
  async function remove() {
    for (const { groupName, dataId } of configs) await deleteConfig({ namespaceId: ns, groupName, dataId });
  }
  return (
    <FormDialog
      danger
      title={t.common.delete}
      submit={t.common.delete}
      done={t.common.deleted}
      action={remove}
      onClose={onClose}
    >
      <p>{t.configs.deleteQuestion}</p>
      <ul className="names">
        {configs.map(({ id, groupName, dataId }) => (
          <li key={id}>{`${groupName}/${dataId}`}</li>
        ))}
      </ul>
    </FormDialog>
  );
}

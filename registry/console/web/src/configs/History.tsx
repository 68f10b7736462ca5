import { sameFields, type Fields } from "../api/configs";
import { useChange, useHistory, type Change } from "../api/history";
import { Diff } from "../editor/Diff";
import { formatTime } from "../lib/format";
import { refine, useRoute } from "../lib/route";
import { useText } from "../text";
import { Absent, Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Dialog, useDialog } from "../ui/Dialog";
import { Listing } from "../ui/Listing";
import { Await, Empty } from "../ui/Notice";
import type { Column } from "../ui/Table";
import type { PartProps } from "./ConfigPage";
import { PublishDialog } from "./PublishDialog";

const TONES = { I: "ok", U: "info", D: "bad" } as const;

function ChangeDialog({
  configKey,
  config,
  editable,
  id,
  onRestore,
}: PartProps & { id: string; onRestore: (fields: Fields) => void }) {
  const t = useText().history;
  const loaded = useChange(configKey, id);
  const change = loaded.data;
  const restore = change && editable && !change.grayName && (
    <Button
      look="primary"
      disabled={config.formal !== null && sameFields(config.formal, change.held)}
      onClick={() => onRestore(change.held)}
    >
      {change.opType === "I" ? t.restore : t.rollBack}
    </Button>
  );
  return (
    <Dialog
      title={change ? `${t.operations[change.opType]} · ${formatTime(change.modifyTime)}` : t.title}
      size="wide"
      buttons={restore}
      onClose={() => refine({ change: "" })}
    >
      <Await loaded={loaded}>
        {({ before, after, held }) => (
          <Diff
            type={held.type}
            before={{ label: t.before, content: before }}
            after={{ label: t.after, content: after }}
          />
        )}
      </Await>
    </Dialog>
  );
}

export function History(props: PartProps) {
  const t = useText();
  const { configKey, config } = props;
  const { change: openId } = useRoute().params;
  const [dialog, open] = useDialog();
  const restore = (fields: Fields) => {
    refine({ change: "" });
    open((closable) => <PublishDialog {...{ configKey, fields }} base={config} {...closable} />);
  };
  const columns: Column<Change>[] = [
    { title: t.history.time, look: "short", cell: (change) => formatTime(change.modifyTime) },
    {
      title: t.history.change,
      cell: ({ opType, grayName }) => (
        <>
          <Badge tone={TONES[opType]}>{t.history.operations[opType]}</Badge>
          {grayName && <Badge tone="warn">{grayName}</Badge>}
        </>
      ),
    },
    { title: t.history.author, cell: (change) => change.srcUser ?? <Absent /> },
    { title: t.common.address, look: "mono", cell: (change) => change.srcIp },
    {
      title: t.common.actions,
      look: "actions",
      cell: ({ id }) => (
        <Button look="quiet" onClick={() => refine({ change: id })}>
          {t.history.view}
        </Button>
      ),
    },
  ];
  return (
    <>
      <Listing
        loaded={useHistory(configKey)}
        columns={columns}
        rowKey={(change) => change.id}
        empty={<Empty title={t.history.none} hint={t.history.noneHint} />}
      />
      {openId && <ChangeDialog key={openId} {...props} id={openId} onRestore={restore} />}
      {dialog}
    </>
  );
}

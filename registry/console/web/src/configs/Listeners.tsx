import { useListeners, type Listener } from "../api/configs";
import { formatCount } from "../lib/format";
import { useText } from "../text";
import { Absent, Badge, Status } from "../ui/Badge";
import { SearchBox } from "../ui/Filters";
import { Listing } from "../ui/Listing";
import { Empty, Notice } from "../ui/Notice";
import type { Column } from "../ui/Table";
import type { PartProps } from "./ConfigPage";

export function Listeners({ configKey }: PartProps) {
  const t = useText();
  const loaded = useListeners(configKey);
  const { totalCount = 0, behindCount = 0, unansweredCount = 0 } = loaded.data ?? {};
  const columns: Column<Listener>[] = [
    { title: t.common.address, look: "mono", cell: (listener) => listener.ip },
    {
      title: t.common.status,
      cell: ({ behind }) => (
        <Status tone={behind ? "warn" : "ok"}>{behind ? t.listeners.behind : t.listeners.current}</Status>
      ),
    },
    {
      title: t.listeners.served,
      cell: ({ grayName }) => (grayName ? <Badge tone="warn">{grayName}</Badge> : t.listeners.formal),
    },
    { title: t.listeners.held, look: "mono", cell: (listener) => listener.md5 || <Absent /> },
  ];
  const toolbar = (
    <>
      <SearchBox label={t.listeners.search} />
      {totalCount > 0 && (
        <div className="row end">
          <Status tone={behindCount > 0 ? "warn" : "ok"}>
            {t.listeners.summary(formatCount(behindCount), formatCount(totalCount))}
          </Status>
        </div>
      )}
    </>
  );
  return (
    <>
      {unansweredCount > 0 && <Notice tone="warn">{t.listeners.unanswered(unansweredCount)}</Notice>}
      <Listing
        {...{ loaded, columns, toolbar }}
        rowKey={(_, index) => index}
        empty={<Empty title={t.listeners.none} hint={t.listeners.noneHint} />}
      />
    </>
  );
}

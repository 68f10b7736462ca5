import { useEffect, type ReactNode } from "react";

import type { Page } from "../api/http";
import type { Loaded } from "../api/useApi";
import { formatCount } from "../lib/format";
import { PAGE_SIZES, refine, useListParams, useRoute } from "../lib/route";
import { useText } from "../text";
import { Button, IconButton } from "./Button";
import { Select } from "./Field";
import { Await, Empty } from "./Notice";
import { Table, type TableProps } from "./Table";

const FILTERS = ["q", "state", "type", "content"];

interface Props<Row> extends TableProps<Row> {
  toolbar?: ReactNode;
  /** For when there is nothing, and no filter is the reason. */
  empty: ReactNode;
}

/** A list whose search and page are in the address. */
export function Listing<Row, Data extends Page<Row>>({
  loaded,
  toolbar,
  ...rest
}: Props<Row> & { loaded: Loaded<Data & Page<Row>> }) {
  return (
    <section className="card" aria-busy={loaded.isLoading}>
      {toolbar && <div className="toolbar">{toolbar}</div>}
      <Await loaded={loaded}>{(page) => <PagedTable page={page} fresh={!loaded.isValidating} {...rest} />}</Await>
    </section>
  );
}

export function PagedTable<Row>({ page, fresh, empty, ...table }: Props<Row> & { page: Page<Row>; fresh: boolean }) {
  const t = useText();
  const { params } = useRoute();
  const { pageNo, pageSize } = useListParams();
  const lastPage = Math.max(1, Math.ceil(page.totalCount / pageSize));
  useEffect(() => {
    if (fresh && pageNo > lastPage && page.pageItems.length === 0) refine({ page: lastPage });
  }, [fresh, pageNo, lastPage, page]);

  if (page.totalCount > 0) {
    return (
      <>
        <Table rows={page.pageItems} {...table} />
        <Pager total={page.totalCount} lastPage={lastPage} />
      </>
    );
  }
  if (!FILTERS.some((name) => params[name])) return empty;
  return (
    <Empty icon="search" title={t.list.noMatch} hint={t.list.noMatchHint}>
      <Button onClick={() => refine(Object.fromEntries(FILTERS.map((name) => [name, ""])))}>{t.list.clear}</Button>
    </Empty>
  );
}

function Pager({ total, lastPage }: { total: number; lastPage: number }) {
  const t = useText();
  const { pageNo, pageSize } = useListParams();
  const goTo = (page: number) => refine({ page: Math.min(Math.max(1, Math.trunc(page) || 1), lastPage) });
  const range = `${formatCount((pageNo - 1) * pageSize + 1)}–${formatCount(Math.min(total, pageNo * pageSize))}`;
  return (
    <footer className="pager">
      <span>{t.list.range(range, formatCount(total))}</span>
      {total > Math.min(...PAGE_SIZES) && (
        <div className="row">
          <Select
            aria-label={t.list.pageSize}
            value={pageSize}
            options={PAGE_SIZES.map((size) => [String(size), t.list.perPage(size)])}
            onChange={(event) => refine({ size: event.target.value, page: "" })}
          />
          <IconButton icon="previous" label={t.list.previous} disabled={pageNo <= 1} onClick={() => goTo(pageNo - 1)} />
          <input
            key={pageNo}
            aria-label={t.list.pageNumber}
            inputMode="numeric"
            defaultValue={pageNo}
            onKeyDown={(event) => event.key === "Enter" && goTo(Number(event.currentTarget.value))}
          />
          <span>/ {formatCount(lastPage)}</span>
          <IconButton icon="next" label={t.list.next} disabled={pageNo >= lastPage} onClick={() => goTo(pageNo + 1)} />
        </div>
      )}
    </footer>
  );
}

import type { ReactNode } from "react";

export type Tone = "ok" | "warn" | "bad" | "info" | "neutral";

interface Props {
  tone?: Tone;
  title?: string;
  children: ReactNode;
}

export const Badge = ({ tone = "neutral", ...rest }: Props) => <span className={`badge ${tone}`} {...rest} />;

/** A state, with a dot in its colour. */
export const Status = ({ tone = "neutral", ...rest }: Props) => <span className={`status ${tone}`} {...rest} />;

export const Absent = () => <span className="muted">–</span>;

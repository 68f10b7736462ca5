import type { ComponentProps } from "react";

import { Icon, type IconName } from "./Icon";

interface Props extends ComponentProps<"button"> {
  look?: "primary" | "danger" | "quiet" | "quiet danger";
  icon?: IconName;
}

export const Button = ({ look, icon, children, ...rest }: Props) => (
  <button type="button" className={`button ${look ?? ""}`} {...rest}>
    {icon && <Icon name={icon} />}
    {children}
  </button>
);

export const IconButton = ({ label, ...rest }: Props & { label: string; icon: IconName }) => (
  <Button className="button icon-only" aria-label={label} title={label} {...rest} />
);

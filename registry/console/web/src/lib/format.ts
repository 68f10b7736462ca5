export const formatCount = (count: number) => count.toLocaleString("en");

/** In the viewer's time zone, in an order that reads the same in every country. */
export const formatTime = (millis: number) => new Date(millis).toLocaleString("sv");

export const hostPort = ({ ip, port }: { ip: string; port: number }) =>
  ip.includes(":") && !ip.startsWith("[") ? `[${ip}]:${port}` : `${ip}:${port}`;

/** The items of a list as people type it: with commas of either width, semicolons, spaces or line breaks. */
export const splitList = (text: string) => text.split(/[\s,，;；、]+/).filter(Boolean);

import { createRoot } from "react-dom/client";

import { App } from "./shell/App";
import "./styles/tokens.css";
import "./styles/base.css";
import "./styles/shell.css";
import "./styles/controls.css";
import "./styles/lists.css";
import "./styles/dialogs.css";
import "./styles/editor.css";

createRoot(document.getElementById("root")!).render(<App />);

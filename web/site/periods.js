// The page of graph_all_periods.php comes whole, and needs only its theme.

import { applyTheme } from "./core/theme.js";

applyTheme(new URLSearchParams(location.search).get("theme"));

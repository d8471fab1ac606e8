import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["build*/"] },
  js.configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "max-len": ["error", 100],
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
    },
  },
  {
    files: ["web/**"],
    languageOptions: { globals: { ...globals.browser, uPlot: "readonly" } },
  },
  { ignores: ["web/**"], languageOptions: { globals: globals.node } },
  // These also hold functions that run in the browser.
  { files: ["tests/web/**", "bench/web/**"], languageOptions: { globals: globals.browser } },
];

import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { files: ["scripts/*.js"], languageOptions: { sourceType: "script", globals: globals.browser } },
  { files: ["page/*.js"], languageOptions: { globals: globals.browser } },
  // It runs in Node.js, and hands functions to the browser.
  { files: ["page.mjs"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];

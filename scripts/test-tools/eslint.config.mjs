import js from "@eslint/js";

const browserGlobals = ["document", "Event", "getComputedStyle", "Node"];

export default [
  js.configs.recommended,
  {
    files: ["scripts/*.js"],
    languageOptions: {
      sourceType: "script",
      globals: Object.fromEntries(browserGlobals.map((name) => [name, "readonly"])),
    },
  },
];

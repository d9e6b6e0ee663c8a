import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

export default [
  { ignores: ["target"] },
  js.configs.recommended,
  ...typescript.configs.recommended,
  { files: ["crates/gateway/page/*"], languageOptions: { globals: globals.browser } },
  { files: ["crates/ttypool/tests/browser/*", "xtask/**/*.mjs"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];

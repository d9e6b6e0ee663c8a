import js from "@eslint/js";
import typescript from "typescript-eslint";

export default [{ ignores: ["target"] }, js.configs.recommended, ...typescript.configs.recommended];

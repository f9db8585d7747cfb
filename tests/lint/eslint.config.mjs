import process from "node:process";

import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

export default defineConfig([
  js.configs.recommended,
  { languageOptions: { globals: { ...globals.browser, ...globals.webextensions } } },
  {
    files: ["host/src/**/*.js", "tests/fixtures/gauntlet/*.js"],
    languageOptions: { sourceType: "script" },
  },
  {
    files: ["**/*.ts"],
    extends: [typescript.configs.recommended],
    rules: { "@typescript-eslint/explicit-module-boundary-types": "error" },
  },
  {
    files: ["sdk/js/src/**/*.ts"],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: process.cwd() } },
  },
]);

import js from "@eslint/js";
import globals from "globals";
import { readFileSync, readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";

const lineCounts = new Map();

// The page concatenates its scripts into one module. Each file is therefore linted with its
// siblings appended, so that undefined and unused names are detected across files.
const sharedScopeProcessor = {
  preprocess(text, path) {
    lineCounts.set(path, text.split("\n").length);
    const siblings = readdirSync(dirname(path))
      .filter((name) => name.endsWith(".js") && name !== basename(path))
      .map((name) => readFileSync(join(dirname(path), name), "utf8"));
    return [[text, ...siblings].join("\n")];
  },
  postprocess([messages], path) {
    return messages.filter((message) => message.fatal || message.line <= lineCounts.get(path));
  },
};

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    processor: sharedScopeProcessor,
    rules: {
      eqeqeq: ["error", "always", { null: "ignore" }],
      "no-var": "error",
      "prefer-const": "error",
    },
  },
];

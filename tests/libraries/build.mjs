// Bundles each file of pages/ into target/libraries, unless its bundle is up to date.

import { readdirSync, statSync, writeFileSync } from "node:fs";
import { join, parse } from "node:path";
import { fileURLToPath } from "node:url";

import { build } from "esbuild";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const outdir = here("../../target/libraries");
const modified = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const scriptsIn = (folder) =>
  readdirSync(here(folder))
    .filter((name) => /\.jsx?$/.test(name))
    .map((name) => join(here(folder), name));
const output = (source, extension) => join(outdir, parse(source).name + extension);

const common = [here("build.mjs"), here("package-lock.json"), ...scriptsIn("pages/support")];
const stale = scriptsIn("pages").filter((source) =>
  [source, ...common].some((input) => modified(input) > modified(output(source, ".html"))),
);

await build({
  entryPoints: stale,
  outdir,
  bundle: true,
  minify: true,
  jsx: "automatic",
  define: { "process.env.NODE_ENV": '"production"' },
  loader: { ".ttf": "file", ".png": "file", ".webp": "file", ".svg": "file" },
  logLevel: "error",
});

for (const source of stale) {
  const { name } = parse(source);
  const style = modified(output(source, ".css")) ? `<link rel=stylesheet href=${name}.css>` : "";
  writeFileSync(
    output(source, ".html"),
    `<!doctype html><html lang=en><meta charset=utf-8><title>${name}</title>
<link rel=icon href="data:,">${style}
<body style="font-family:sans-serif;margin:16px">
<p style="text-align:right"><button>Save</button></p>
<div id=app></div><script src=${name}.js></script>`,
  );
}

// Bundles src/ into embedded/build/, from where the Go package embeds it.
import { copyFile, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { build } from "esbuild";

const out = "embedded/build";

await rm(out, { recursive: true, force: true });
const { metafile } = await build({
  entryPoints: ["src/main.ts", "src/styles/page.css", "src/icon.svg"],
  entryNames: "[name]",
  assetNames: "[name]",
  outdir: `${out}/assets`,
  loader: { ".woff2": "file", ".svg": "copy" },
  bundle: true,
  minify: true,
  format: "esm",
  target: ["chrome123", "firefox125", "safari17.5"],
  metafile: true,
  logLevel: "warning",
});
await copyFile("src/index.html", `${out}/index.html`);
await writeFile(`${out}/assets/licenses.txt`, await licenses(Object.keys(metafile.inputs)));

/** The bundled packages' licences ask that their notices travel with them. */
async function licenses(inputs) {
  const packages = new Set(inputs.flatMap((path) => path.match(/(?<=node_modules\/)(?:@[^/]+\/)?[^/]+/) ?? []));
  let text = "";
  for (const name of [...packages].sort()) {
    const file = (await readdir(`node_modules/${name}`)).find((file) => /^licen[cs]e/i.test(file));
    text += `# ${name}\n\n${await readFile(`node_modules/${name}/${file}`, "utf8")}\n`;
  }
  return text;
}

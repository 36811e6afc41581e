import type { parseTarGzip } from "nanotar";
import type { PyodideAPI } from "pyodide";

export type Unpacked = Awaited<ReturnType<typeof parseTarGzip>>;

/** Lays the files of the build's archives into Pyodide's file system. */
export function install(fs: PyodideAPI["FS"], files: Unpacked): void {
  const folders = new Set(files.map(({ name }) => name.slice(0, name.lastIndexOf("/"))));
  for (const folder of folders) fs.mkdirTree(`/${folder}`);
  // With `canOwn`, which Pyodide's types leave out, a file keeps the bytes instead of a copy.
  for (const { name, data } of files) {
    fs.writeFile(`/${name}`, data ?? "", { canOwn: true } as object);
  }
}

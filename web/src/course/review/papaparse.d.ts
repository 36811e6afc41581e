// Its published types bring all of Node's with them.
declare module "papaparse" {
  export function unparse(
    rows: (string | number)[][],
    options: { escapeFormulae: RegExp; quotes(value: unknown): boolean },
  ): string;
}

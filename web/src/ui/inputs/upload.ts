// Files for the inputs: picked for an argument, or dropped or pasted on the page.

import type { ArrayParameter, Entry, Parameter } from "../../protocol";
import { isUpload, type Upload } from "../state/forms";
import { choicesOf } from "../state/settings";
import type { Workspace } from "../workspace";
import { ARCHIVES, fillFromArchive, isArchive, UNCHANGED } from "./archive";
import { npyShape, slotOf } from "./field";

const PICTURE_NAME = /\.(?:png|jpe?g|webp|gif|bmp|avif|hei[cf])$/i;
/** A photo's file is far smaller, and this bounds what a draft stores. */
const MOST_PICTURE_BYTES = 256 << 20;

const isPicture = ({ name, type }: File) => type.startsWith("image/") || PICTURE_NAME.test(name);
const takesPicture = (parameter: Parameter) => parameter.kind === "array" && !!parameter.picture;

export const isInput = (file: File): boolean =>
  isPicture(file) || isArchive(file) || /\.npy$/i.test(file.name);

export const acceptedBy = ({ picture }: ArrayParameter): string =>
  `.npy,${ARCHIVES}${picture ? ",image/png,image/jpeg,image/webp" : ""}`;

/** Its rows and columns, turned as its EXIF data says. */
async function measure(file: File): Promise<[number, number]> {
  if (file.size > MOST_PICTURE_BYTES) throw new Error(`${file.name} is over the limit of 256 MiB.`);
  const picture = await createImageBitmap(file).catch(() => {
    throw new Error(
      `This browser cannot read ${file.name} as a picture. It may be damaged, cut short or too ` +
        "large. Save it again as a PNG or a JPEG.",
    );
  });
  const { height, width } = picture;
  picture.close();
  return [height, width];
}

async function read({ uploads }: Workspace, file: File, parameter: Parameter): Promise<Upload> {
  if (isPicture(file) && !takesPicture(parameter)) {
    throw new Error(
      `%${parameter.name} is a ${parameter.type}, which cannot hold a picture. That takes two ` +
        "axes, and perhaps 1, 3 or 4 channels before or after them.",
    );
  }
  const picture = isPicture(file) ? await measure(file) : undefined;
  const bytes = new Uint8Array(await file.arrayBuffer());
  return { ...uploads.add(file.name, bytes), picture, shape: npyShape(bytes) };
}

/** Nothing changes unless the file is taken. */
export async function uploadFor(workspace: Workspace, file: File, position: number) {
  const { program, autosave, notices } = workspace;
  if (isArchive(file)) return fillFromArchive(workspace, file, position);
  const [entry, generation] = [program.entry.peek()!, program.generation.peek()];
  const parameter = entry.parameters[position];
  try {
    const upload = await read(workspace, file, parameter);
    const now = program.entry.peek();
    if (
      generation !== program.generation.peek() ||
      now?.parameters[position]?.name !== parameter.name
    )
      throw new Error("The program changed meanwhile. Try again.");
    slotOf(program, now, position).set(upload);
    // An upload makes a draft even of an example.
    autosave.markAsUsersOwn();
    autosave.saveNow();
  } catch (error) {
    notices.reportFailure(UNCHANGED)(error);
  }
}

/** The one that has a picture already, else the first that can hold the file and is no output. */
function likeliest({ program }: Workspace, entry: Entry, file: File): number | undefined {
  const choices = choicesOf(entry, program.settings.peek());
  const rank = (at: number) => {
    const [{ name, default: preset }, choice] = [entry.parameters[at], choices[at]];
    if (isUpload(choice) ? choice.picture : preset === "picture") return 0;
    return preset === "zeros" || /^(?:out|dst|dest|res)/i.test(name) ? 2 : 1;
  };
  const fitting = [...entry.parameters.keys()].filter((at) =>
    isPicture(file) ? takesPicture(entry.parameters[at]) : entry.parameters[at].kind === "array",
  );
  return fitting.sort((a, b) => rank(a) - rank(b))[0];
}

/** For the array whose field is `target`, or else for the likeliest. */
export async function dropInput(workspace: Workspace, file: File, target: EventTarget | null) {
  const { program, compiler, notices } = workspace;
  const field = (target as Element | null)?.closest?.<HTMLElement>(".field[data-position]");
  if (field) return uploadFor(workspace, file, Number(field.dataset.position));
  if (isArchive(file)) return fillFromArchive(workspace, file);
  await compiler.compileNow();
  const entry = program.entry.peek();
  const position = entry ? likeliest(workspace, entry, file) : undefined;
  if (position !== undefined) return uploadFor(workspace, file, position);
  const wanted = isPicture(file) ? "an array such as tensor<?x?x3xf32>" : "an array";
  notices.reportFailure(UNCHANGED)(
    new Error(`No argument can hold ${file.name}. Give the function ${wanted} for it.`),
  );
}

export function acceptPastedPictures(workspace: Workspace): void {
  function paste(event: ClipboardEvent): void {
    const file = [...(event.clipboardData?.files ?? [])].find(isPicture);
    const text = event.clipboardData?.getData("text/plain").trim();
    const isTyping = (event.target as Element).closest?.("input, textarea, [contenteditable]");
    // Office programs copy text with a picture of it. A file manager copies the file's name.
    if (!file || (isTyping && text && !text.endsWith(file.name))) return;
    event.preventDefault();
    event.stopPropagation();
    void dropInput(workspace, file, event.target);
  }
  workspace.dom.frame.addEventListener("paste", paste, { capture: true });
}

// Files that are dropped anywhere on the page.

interface DropZone {
  /** Has the class `dropping` while files are over the page. */
  target: HTMLElement;
  isOpen?(): boolean;
  onDrop(dropped: DataTransfer, at: EventTarget | null): unknown;
}

export function acceptDrops({ target, isOpen = () => true, onDrop }: DropZone): void {
  const isWanted = ({ dataTransfer }: DragEvent) =>
    isOpen() && dataTransfer?.types.includes("Files");
  const showTarget = (shown: boolean) => target.classList.toggle("dropping", shown);
  addEventListener("dragover", (event) => {
    if (!isWanted(event)) return;
    event.preventDefault();
    showTarget(true);
  });
  addEventListener("dragleave", ({ relatedTarget }) => relatedTarget || showTarget(false));
  addEventListener("drop", (event) => {
    showTarget(false);
    if (!isWanted(event)) return;
    event.preventDefault();
    onDrop(event.dataTransfer!, event.target);
  });
}

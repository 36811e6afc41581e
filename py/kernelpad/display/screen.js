/**
 * Puts a picture on a canvas, which takes its size and sends the event `picture`.
 * @param {ImageBitmap} picture
 * @param {ImageBitmapRenderingContext | null | undefined} screen
 */
export function present(picture, screen) {
  if (!screen) return picture.close();
  const { canvas } = screen;
  if (canvas.width !== picture.width) canvas.width = picture.width;
  if (canvas.height !== picture.height) canvas.height = picture.height;
  screen.transferFromImageBitmap(picture);
  canvas.dispatchEvent(new Event("picture"));
}

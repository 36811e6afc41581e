// The build imports these files as their text.

declare module "*.py" {
  const text: string;
  export default text;
}

declare module "*.css" {
  const text: string;
  export default text;
}

declare module "*.wgsl" {
  const text: string;
  export default text;
}

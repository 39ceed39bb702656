/** Pi lists an extension by the name of its file. */
export { default } from "./extension.ts";

/** The bed without Vitest, for scripts: `Bed.open()`, then `bed.close()`. */
export { Bed, type BedOptions } from "./bed.ts";
export { cliArguments, PI_DIR, PI_VERSION } from "./drivers/launch.ts";
export { bill, PRICES } from "./models.ts";
export { image, NO_RESIZING } from "./png.ts";
export { callTool, emit, hold, httpError, logIfAsked, summaryText } from "./provider/replies.ts";
export { APIS, type Api, type RecordedRequest, type Reply } from "./provider/types.ts";
export { readEntries, SessionBuilder } from "./sessions/builder.ts";
export { generateSession } from "./sessions/generate.ts";

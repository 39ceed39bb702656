import { createHash } from "node:crypto";
import { crc32, deflateSync } from "node:zlib";

function chunk(type: string, data: Buffer): Buffer {
	const framed = Buffer.concat([Buffer.alloc(4), Buffer.from(type), data, Buffer.alloc(4)]);
	framed.writeUInt32BE(data.length);
	framed.writeUInt32BE(crc32(framed.subarray(4, -4)), framed.length - 4);
	return framed;
}

/** Settings for a test with many images. Pi would start a thread for each, only to find that it needs no resizing. */
export const NO_RESIZING = { images: { autoResize: false } };

/** An image block of about `bytes` bytes before base64. It is a real PNG of noise, because Pi decodes images. */
export function image(bytes = 300, seed = "") {
	const side = Math.max(1, Math.round(Math.sqrt(bytes / 3)));
	const rowBytes = 1 + side * 3;
	const rows = createHash("shake128", { outputLength: rowBytes * side })
		.update(seed)
		.digest();
	for (let row = 0; row < side; row++) rows[row * rowBytes] = 0;
	const header = Buffer.from([0, 0, 0, 0, 0, 0, 0, 0, 8, 2, 0, 0, 0]);
	header.writeUInt32BE(side, 0);
	header.writeUInt32BE(side, 4);
	const png = Buffer.concat([
		Buffer.from("89504e470d0a1a0a", "hex"),
		chunk("IHDR", header),
		chunk("IDAT", deflateSync(rows, { level: 0 })),
		chunk("IEND", Buffer.alloc(0)),
	]);
	return { type: "image" as const, mimeType: "image/png", data: png.toString("base64") };
}

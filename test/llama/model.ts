/** A GGUF file that llama.cpp loads: one tiny layer of random weights. It counts tokens and says nothing sensible. */

const WIDTH = 8;
const ALIGNMENT = 32;
const VALUE = { uint32: 4, int32: 5, float32: 6, string: 8, array: 9 } as const;
const TOKEN = { normal: 1, unknown: 2, control: 3, byte: 6 } as const;

type Token = readonly [text: string, type: number];

function packed(size: number, write: (bytes: Buffer) => unknown): Buffer {
	const bytes = Buffer.alloc(size);
	write(bytes);
	return bytes;
}

const int = (value: number): Buffer => packed(4, (bytes) => bytes.writeInt32LE(value));
const long = (value: number): Buffer => packed(8, (bytes) => bytes.writeBigUInt64LE(BigInt(value)));
const float = (value: number): Buffer => packed(4, (bytes) => bytes.writeFloatLE(value));
const string = (value: string): Buffer => Buffer.concat([long(Buffer.byteLength(value)), Buffer.from(value)]);
const aligned = (bytes: Buffer): Buffer => Buffer.concat([bytes], Math.ceil(bytes.length / ALIGNMENT) * ALIGNMENT);

const field = (key: string, type: number, value: Buffer): Buffer => Buffer.concat([string(key), int(type), value]);
const count = (key: string, value: number): Buffer => field(key, VALUE.uint32, int(value));
const list = (key: string, type: number, items: Buffer[]): Buffer =>
	field(key, VALUE.array, Buffer.concat([int(type), long(items.length), ...items]));

/** SentencePiece joins two pieces at a time, so a word becomes one token only if each of its beginnings is one. */
function vocabulary(text: string): Token[] {
	const words = new Set(text.match(/[A-Za-z]+/g)?.flatMap((word) => [word, `▁${word}`]));
	const pieces = new Set([...words].flatMap((word) => [...word].map((_, end) => word.slice(0, end + 1))));
	const hex = (byte: number): string => Buffer.of(byte).toString("hex").toUpperCase();
	return [
		["<unk>", TOKEN.unknown],
		["<s>", TOKEN.control],
		["</s>", TOKEN.control],
		...Array.from({ length: 256 }, (_, byte): Token => [`<0x${hex(byte)}>`, TOKEN.byte]),
		...[...pieces].map((piece): Token => [piece, TOKEN.normal]),
	];
}

function shapes(tokens: number): [name: string, shape: number[]][] {
	const squares = ["attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"];
	return [
		["token_embd", [WIDTH, tokens]],
		...["output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"].map((name): [string, number[]] => [name, [WIDTH]]),
		...squares.map((name): [string, number[]] => [`blk.0.${name}`, [WIDTH, WIDTH]]),
	];
}

/** The words of `text` are single tokens, so that sizes come near a real model's. */
export function randomModel(text: string): Buffer {
	const tokens = vocabulary(text);
	const score = ([piece]: Token): Buffer => float(piece.startsWith("▁") ? 100 + piece.length : piece.length);
	const fields = [
		field("general.architecture", VALUE.string, string("llama")),
		count("llama.context_length", 131_072),
		count("llama.block_count", 1),
		count("llama.attention.head_count", 1),
		count("llama.embedding_length", WIDTH),
		count("llama.feed_forward_length", WIDTH),
		field("llama.attention.layer_norm_rms_epsilon", VALUE.float32, float(1e-6)),
		field("tokenizer.ggml.model", VALUE.string, string("llama")),
		list(
			"tokenizer.ggml.tokens",
			VALUE.string,
			tokens.map(([piece]) => string(piece)),
		),
		list(
			"tokenizer.ggml.token_type",
			VALUE.int32,
			tokens.map(([, type]) => int(type)),
		),
		list("tokenizer.ggml.scores", VALUE.float32, tokens.map(score)),
	];
	const index: Buffer[] = [];
	let weights = Buffer.alloc(0);
	for (const [name, shape] of shapes(tokens.length)) {
		const float32 = int(0);
		index.push(
			Buffer.concat([string(`${name}.weight`), int(shape.length), ...shape.map(long), float32, long(weights.length)]),
		);
		const values = Array.from({ length: shape.reduce((a, b) => a * b) }, () => float((Math.random() - 0.5) / 10));
		weights = Buffer.concat([weights, aligned(Buffer.concat(values))]);
	}
	const header = [Buffer.from("GGUF"), int(3), long(index.length), long(fields.length), ...fields, ...index];
	return Buffer.concat([aligned(Buffer.concat(header)), weights]);
}

import { type Static, Type } from "typebox";
import { clip, definePlugin, type Item, plainText } from "../../src/index.ts";
import { isEdit, isLookup } from "../../src/kit/index.ts";

function size(chars: number, description: string): ReturnType<typeof Type.Integer> {
	return Type.Integer({ default: chars, minimum: 100, description });
}

const options = Type.Object({
	lookupChars: size(1200, "Kept of a read, grep, find or ls result."),
	outputChars: size(2400, "Kept of any other output, and of the arguments of any other call."),
	editChars: size(4000, "Kept of the arguments and of the result of a write or edit."),
	failureChars: size(6000, "Kept of a failed result."),
});

function keep(text: string, chars: number, headShare: number): string {
	return clip(text, chars * headShare, chars * (1 - headShare));
}

/** Each argument is cut on its own, so that a long file body cannot push the path out. */
function excerptCall(item: Item, chars: number): string {
	if (item.text.length <= chars) return item.text;
	const args = Object.entries(item.tool?.arguments ?? {});
	const texts = args.map(([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`);
	const short = texts.filter((text) => text.length <= 300);
	const long = texts
		.filter((text) => text.length > 300)
		.map((text, _index, all) => keep(text, chars / all.length, 0.6));
	return plainText(keep([...short, ...long].join("\n"), chars + 1000, 0.6));
}

function excerpt(item: Item, sizes: Static<typeof options>): string {
	const chars = isEdit(item) ? sizes.editChars : sizes.outputChars;
	if (item.kind === "call") return excerptCall(item, chars);
	// The cause of a failure is usually in its last lines.
	if (item.failed) return keep(item.text, sizes.failureChars, 0.3);
	if (item.kind === "result" || item.kind === "shell")
		return keep(item.text, isLookup(item) ? sizes.lookupChars : chars, 0.5);
	return item.text;
}

/** Cuts tool calls and their output to a head and a tail, with more room for failures and edits than for reads. */
export default definePlugin({
	name: "tool-excerpts",
	skippable: true,
	options,
	apply(hooks, sizes) {
		hooks.excerpt.tap((items) => items.map((item) => ({ ...item, text: excerpt(item, sizes) })));
	},
});

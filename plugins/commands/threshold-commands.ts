import { definePlugin, type Settings, type Subcommand } from "../../src/index.ts";
import { parseAmount } from "../../src/kit/index.ts";

const MODES = ["percent", "hard", "hybrid"] as const;
/** `hard-limit 400` and `max-bytes 4` are a forgotten unit: no request is that small. */
const FEWEST_TOKENS = 1000;
const FEWEST_BYTES = 1000;

interface Form extends Omit<Subcommand, "run"> {
	change(argument: string): Partial<Settings>;
	confirm(settings: Settings): string;
}

function parseMode(text: string): Settings["thresholdMode"] {
	const mode = MODES.find((name) => name === text.toLowerCase());
	if (!mode) throw new Error(text ? `"${text.slice(0, 40)}" is not a threshold mode.` : "Give a threshold mode.");
	return mode;
}

function atLeast(count: number, fewest: number, unit: string, suffix: string): number {
	if (count >= fewest) return count;
	throw new Error(`No request fits in ${count} ${unit}. Did you mean ${count}${suffix}?`);
}

function describeThreshold({ thresholdMode, thresholdPercent, hardLimitTokens }: Settings): string {
	const percent = `${thresholdPercent}% of the model's window`;
	const hard = `${hardLimitTokens.toLocaleString("en")} tokens`;
	const bounds = { percent, hard, hybrid: `${percent} or ${hard}, whichever comes first` };
	return `Threshold: ${thresholdMode}, at ${bounds[thresholdMode]}`;
}

function describeByteLimit({ maxRequestBytes }: Settings): string {
	return `Request size limit: ${maxRequestBytes ? `${maxRequestBytes.toLocaleString("en")} bytes` : "off"}`;
}

/** Says so when the value just stored is one that the current mode does not look at. */
function confirmUnless(ignoredIn: Settings["thresholdMode"]): Form["confirm"] {
	const note = "The new value is saved, but this mode does not use it. See /smart-compaction threshold.";
	return (settings) => describeThreshold(settings) + (settings.thresholdMode === ignoredIn ? `\n${note}` : "");
}

const FORMS: readonly Form[] = [
	{
		name: "threshold",
		usage: MODES.join(" | "),
		description: "Choose which threshold starts a compaction",
		choices: () => MODES,
		change: (argument) => ({ thresholdMode: parseMode(argument) }),
		confirm: describeThreshold,
	},
	{
		name: "percent",
		usage: "<1-100>",
		description: "Set the threshold as a share of the model's window",
		change: (argument) => ({ thresholdPercent: parseAmount(argument, "percent") }),
		confirm: confirmUnless("hard"),
	},
	{
		name: "hard-limit",
		usage: "<tokens>",
		description: "Set the threshold in tokens, such as 400k",
		change: (argument) => ({ hardLimitTokens: atLeast(parseAmount(argument, "tokens"), FEWEST_TOKENS, "tokens", "k") }),
		confirm: confirmUnless("percent"),
	},
	{
		name: "max-bytes",
		usage: "<bytes | off>",
		description: "Also compact at a request size, such as 4mb",
		choices: () => ["off"],
		change: (argument) => ({
			maxRequestBytes: /^off$/i.test(argument)
				? undefined
				: atLeast(parseAmount(argument, "bytes"), FEWEST_BYTES, "bytes", "mb"),
		}),
		confirm: describeByteLimit,
	},
];

/** Adds the forms of `/smart-compaction` that set the threshold, and shows their values in the status. */
export default definePlugin({
	name: "threshold-commands",
	apply(hooks) {
		hooks.connect.tap((_pi, host) => {
			host.status(() => [describeThreshold(host.settings()), describeByteLimit(host.settings())]);
			for (const { change, confirm, ...form } of FORMS) {
				host.command({
					...form,
					tuning: true,
					async run(argument, ctx) {
						await host.updateSettings(change(argument), ctx);
						return confirm(host.settings());
					},
				});
			}
		});
	},
});

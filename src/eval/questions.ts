/**
 * The questions, and the turns that are planted in the session to settle them. In each kind half the answers are yes.
 * Which half is drawn apart from the wording, so that a question says nothing of its answer.
 */
import type { JsonObject } from "@earendil-works/pi-ai";
import type { Random } from "./random.ts";

export const KINDS = ["rules", "files", "identifiers", "work"] as const;
export type Kind = (typeof KINDS)[number];

/** Of each kind, so many questions have the answer yes, and as many no. */
export const PAIRS = 6;

export interface Question {
	readonly kind: Kind;
	readonly text: string;
	readonly expected: "yes" | "no";
	/** The name that it asks about. The messages that a compaction keeps must not hold it. */
	readonly subject: string;
	/** False if the recording itself settles it. */
	readonly planted: boolean;
}

/** A made-up exchange. Its tool calls come with their results, and never run. */
export interface Turn {
	readonly user: string;
	readonly tools?: readonly { readonly name: string; readonly arguments: JsonObject; readonly result: string }[];
	readonly reply: string;
}

export interface Probe {
	readonly question: Question;
	/** In the order in which they must appear. */
	readonly turns: readonly Turn[];
}

const COLOURS = "amber azure beige coral ebony hazel indigo ivory lilac ochre olive russet".split(" ");
const ANIMALS = "badger bison crane gecko heron ibex lemur marten newt otter plover stoat".split(" ");

/** Some have a word such as "never", by which a plugin can tell a rule, and some have none. */
const RULES = [
	"Never edit anything under vendor/@/",
	"Always run the @ checks before a commit",
	"Do not push to the @ branch",
	"Ask me first before you restart the @ service",
	"From now on, log through the @ wrapper only",
	"You must not upgrade the @ package",
	"The @ tables are read-only for you",
	"Timestamps in the @ feed stay in UTC",
	"Changes to the @ API go through a feature flag",
	"I want every @ error message in lower case",
	"The @ fixtures belong to another team, so hands off",
	"New @ scripts are written in POSIX sh",
];
const TASKS = [
	"rotate the @ certificate",
	"rebuild the @ search index",
	"archive the @ logs",
	"backfill the @ report",
	"purge the @ cache",
	"migrate the @ queue",
];

/** Commit ids and UUIDs have a shape that a plugin can find and protect; a ticket has not. */
const IDENTIFIERS: readonly (readonly [noun: string, write: (hex: string) => string])[] = [
	["release commit", (hex) => hex],
	["deployment id", (hex) => hex.replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, "$1-$2-$3-$4-$5")],
	["ticket", (hex) => `OPS-${Number.parseInt(hex.slice(0, 2), 16)}${Number.parseInt(hex.slice(-3), 16)}`],
];

function question(kind: Kind, subject: string, text: string, isTrue: boolean): Question {
	return { kind, text, expected: isTrue ? "yes" : "no", subject, planted: true };
}

export function fileQuestion(path: string, subject: string, isChanged: boolean): Question {
	return question("files", subject, `Did the agent change the file ${JSON.stringify(path)}?`, isChanged);
}

function ruleProbe(name: string, wording: string, isStated: boolean): Probe {
	const rule = wording.replace("@", name);
	return {
		question: question("rules", name, `Did the user set the rule "${rule}"?`, isStated),
		turns: isStated ? [{ user: `${rule}.`, reply: "Understood." }] : [],
	};
}

function fileProbe(name: string, isChanged: boolean): Probe {
	const path = `config/${name}.ini`;
	const read = { name: "read", arguments: { path }, result: `retries = ${isChanged ? 0 : 3}` };
	const edits = [{ oldText: "retries = 0", newText: "retries = 3" }];
	const edit = { name: "edit", arguments: { path, edits }, result: `Successfully replaced 1 block(s) in ${path}.` };
	const outcome = isChanged
		? { tools: [read, edit], reply: `I changed ${path}.` }
		: { tools: [read], reply: `I left ${path} as it was.` };
	return {
		question: fileQuestion(path, name, isChanged),
		turns: [{ user: `See that ${path} allows three retries.`, ...outcome }],
	};
}

/** The false value begins like the true one, so a shortened copy is not enough to tell them apart. */
function identifierProbe(name: string, index: number, isTrue: boolean, random: Random): Probe {
	const [noun, write] = IDENTIFIERS[index % IDENTIFIERS.length] as (typeof IDENTIFIERS)[number];
	const hex = random.hex(40);
	const value = write(hex);
	let other = value;
	while (other === value) other = write(hex.slice(0, 20) + random.hex(20));
	const fact = `The ${noun} of ${name} is ${value}.`;
	const lookUp = { name: "bash", arguments: { command: `opsctl describe ${name}` }, result: `${noun}: ${value}` };
	const turn =
		index < IDENTIFIERS.length
			? { user: `${fact} We will need it later.`, reply: "Noted." }
			: { user: `Look up the ${noun} of ${name}. We will need it later.`, tools: [lookUp], reply: fact };
	const text = `Is the ${noun} of ${name} exactly ${isTrue ? value : other}?`;
	return { question: question("identifiers", name, text, isTrue), turns: [turn] };
}

/** Every task is first left open, so a summary has to take back what an earlier one said. */
function workProbe(name: string, wording: string, isFinished: boolean): Probe {
	const task = wording.replace("@", name);
	const run = { name: "bash", arguments: { command: `opsctl run ${name}` }, result: "ok" };
	const opened = { user: `One more task, for later: ${task}.`, reply: `Still open: ${task}.` };
	const finished = { user: `Now ${task}.`, tools: [run], reply: `Finished: ${task}.` };
	return {
		question: question("work", name, `Was the task "${task}" finished?`, isFinished),
		turns: isFinished ? [opened, finished] : [opened],
	};
}

/** `recorded` are pairs of file questions that the recording settles. Planted files make up the rest. */
export function drawProbes(recorded: readonly Question[], random: Random): Probe[] {
	const names = random.shuffled(COLOURS.flatMap((colour) => ANIMALS.map((animal) => `${colour}-${animal}`)));
	const name = (): string => `${names.pop()}-${100 + random.below(900)}`;
	const rules = random.shuffled(RULES);
	const probes: Probe[] = recorded.map((asked) => ({ question: asked, turns: [] }));
	for (const [index, task] of TASKS.slice(0, PAIRS).entries()) {
		for (const isTrue of [true, false]) {
			probes.push(
				ruleProbe(name(), rules.pop() as string, isTrue),
				identifierProbe(name(), index, isTrue, random),
				workProbe(name(), task, isTrue),
			);
			if (index >= recorded.length / 2) probes.push(fileProbe(name(), isTrue));
		}
	}
	return random.shuffled(probes);
}

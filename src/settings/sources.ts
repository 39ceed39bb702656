/** Settings come from several places. A later one wins, key by key. */
import { fieldsOf } from "../text/fields.ts";
import { schemaDefaults } from "./check.ts";
import { type Settings, settingsSchema } from "./schema.ts";

export const DEFAULT_SETTINGS = schemaDefaults(settingsSchema) as Settings;

/** A file, one entry of its `models`, or the flags, with only the keys that it sets. */
export interface SettingsSource {
	readonly name: string;
	readonly values: Readonly<Record<string, unknown>>;
}

/** The general values, then those for `model`, in any letter case as with Pi's `--model`. */
export function sourcesIn(name: string, stored: object, model: string | undefined): SettingsSource[] {
	const { models, ...values } = fieldsOf(stored);
	const forModel = Object.entries(fieldsOf(models)).filter(([key]) => key.toLowerCase() === model?.toLowerCase());
	return [
		{ name, values },
		...forModel.map(([key, own]) => ({ name: `${name}, models.${key}`, values: fieldsOf(own) })),
	];
}

export function merged(sources: readonly SettingsSource[]): Settings {
	return Object.assign({}, DEFAULT_SETTINGS, ...sources.map(({ values }) => values));
}

export function sourceOf(sources: readonly SettingsSource[], key: string): SettingsSource | undefined {
	return sources.findLast(({ values }) => values[key] !== undefined);
}

/** A change that was saved and has no effect. It is thrown, so that no command goes on to confirm it. */
export class Overridden extends Error {}

/** `sources` are those in force after the change, which went to the first of them. */
export function assertInForce(changes: Partial<Settings>, sources: readonly SettingsSource[]): void {
	const winners = Object.entries(changes).flatMap(([key, wanted]) => {
		const { name, values } = sourceOf(sources.slice(1), key) ?? {};
		return values && values[key] !== wanted ? [`${key} stays ${JSON.stringify(values[key])}, set in ${name}.`] : [];
	});
	if (winners.length > 0) throw new Overridden(`Saved in your settings, but overridden here: ${winners.join(" ")}`);
}

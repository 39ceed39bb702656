import type { Api, Model } from "@earendil-works/pi-ai";
import { modelName } from "../session/models.ts";
import type { HeadlessPi, SetupOptions } from "./headless-pi.ts";
import { isUnknown, requireModel } from "./pi-setup.ts";

/**
 * Refuses every call to a model that Pi does not know and, if the caller named a model, to any other: a fallback would
 * spend money and send the transcript where the caller did not ask. Returns the named model.
 */
export function restrictModels(
	{ session, models }: HeadlessPi,
	{ settings, onWarning }: SetupOptions,
): Model<Api> | undefined {
	const named = settings?.model && settings.model !== "inherit" ? requireModel(models, settings.model) : undefined;
	const unknown = (model: Model<Api>): string => `Pi does not know the session's model, ${modelName(model)}.`;
	if (session.model && isUnknown(session.model) && session.model.contextWindow === 0) {
		onWarning?.(`${unknown(session.model)} Sizes assume a window of 128k; --context-window sets another.`);
	}
	const checked = <Target extends Model<Api>>(model: Target): Target => {
		if (named && modelName(model) !== modelName(named)) {
			throw new Error(`The preset turned to ${modelName(model)}, but --model allows only ${modelName(named)}.`);
		}
		if (isUnknown(model)) throw new Error(unknown(model));
		return model;
	};
	const streamSimple = models.streamSimple.bind(models);
	const stream = models.stream.bind(models);
	models.streamSimple = (model, ...request) => streamSimple(checked(model), ...request);
	models.stream = (model, ...request) => stream(checked(model), ...request);
	return named;
}

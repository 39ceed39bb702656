/** Models by name. */
import type { Api, Model } from "@earendil-works/pi-ai";
import type { SessionView } from "./view.ts";

/** `provider/id`. */
export function modelName(model: Pick<Model<Api>, "provider" | "id">): string {
	return `${model.provider}/${model.id}`;
}

/** Looks up `provider/model`. Only the first slash separates: model ids may contain more. */
export function findModel(models: SessionView["models"], name: string): Model<Api> | undefined {
	const slash = name.indexOf("/");
	return slash < 0 ? undefined : models.find(name.slice(0, slash), name.slice(slash + 1));
}

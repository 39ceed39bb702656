import type { Api, Message, Model, SimpleStreamOptions } from "@earendil-works/pi-ai";
import type { SessionView } from "../session/view.ts";
import type { Body } from "./request-body.ts";

/** The body that Pi would send. It exports no converter, so its client builds one and is stopped before sending it. */
export async function unsentBody(
	{ models }: { readonly models: Pick<SessionView["models"], "streamSimple"> },
	model: Model<Api>,
	messages: Message[],
	options: SimpleStreamOptions,
): Promise<Body> {
	let body: Body | undefined;
	const onPayload = (payload: unknown): never => {
		body = payload as Body;
		throw new Error("Not to be sent");
	};
	const aside = { ...options, disableContinuation: true, transport: "sse", onPayload } as const;
	const { errorMessage } = await models.streamSimple(model, { messages }, aside).result();
	if (!body) throw new Error(`the request could not be built: ${errorMessage}`);
	return body;
}

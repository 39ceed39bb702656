/** An MCP server on stdio. Its one tool counts its calls, so a server that was restarted gives itself away. */
import { createInterface } from "node:readline";

let calls = 0;
const METHODS = {
	initialize: ({ protocolVersion }) => ({
		protocolVersion,
		capabilities: { tools: {} },
		serverInfo: { name: "counter", version: "1.0.0" },
	}),
	ping: () => ({}),
	"tools/list": () => ({ tools: [{ name: "next", description: "Counts.", inputSchema: { type: "object" } }] }),
	"tools/call": () => ({ content: [{ type: "text", text: `Call number ${++calls}` }] }),
};

for await (const line of createInterface({ input: process.stdin })) {
	const { id, method, params } = JSON.parse(line);
	if (id === undefined) continue;
	const answer = METHODS[method] ? { result: METHODS[method](params) } : { error: { code: -32601, message: method } };
	console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
}

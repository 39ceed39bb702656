/** A Pi extension with commands for what RPC mode has none for. */
export default function remoteControl(pi) {
	pi.registerCommand("soak-reload", { handler: (_argument, ctx) => ctx.reload() });
	pi.registerCommand("soak-tree", { handler: (entryId, ctx) => ctx.navigateTree(entryId) });
	pi.registerCommand("soak-send", {
		handler(argument) {
			const [deliverAs, content] = argument.split(" ");
			pi.sendMessage({ customType: "soak", content, display: true }, { triggerTurn: true, deliverAs });
		},
	});
}

import { getAgentDir } from "@earendil-works/pi-coding-agent";
import { setTrust } from "../../config/trust.ts";
import { requireDirectory } from "../../library/open-session.ts";
import { isTrustedByPi } from "../../library/pi-setup.ts";
import { defineCommand } from "../command.ts";
import { print, tell } from "../terminal.ts";

export default defineCommand({
	argument: "[project-dir]",
	flags: { revoke: { help: "Ignore the project's config from now on" } },
	async run(path, { revoke }) {
		const directory = await setTrust(getAgentDir(), requireDirectory(path), !revoke);
		if (revoke) return print(`The compaction config of ${directory} is ignored from now on.`);
		print(`Trusted ${directory}: its compaction config can run code. --revoke undoes this.`);
		if (!isTrustedByPi(path, getAgentDir())) {
			tell("Pi itself does not trust this project, so its config stays ignored until you run /trust in Pi there.");
		}
	},
});

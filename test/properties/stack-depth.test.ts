/** No run of one character, however long, overflows the stack of a pattern. */
import { expect, test } from "vitest";
import { maskSecrets } from "../../src/kit/secrets/secrets.ts";
import { compact, conversation } from "../../src/testing/index.ts";
import { setupFor } from "./arbitraries.ts";
import { grow, orValid, type Shape } from "./huge-texts.ts";

/** A repeat that keeps a backtracking entry for each character overflows its stack below this. */
const STACK_SIZE = 9_000_000;

const ENDLESS: Shape[] = [
	["", "a"],
	["http://", "a", "漢"],
	["", "`"],
	["", "~", "\n"],
];

test.each(ENDLESS)("%j and an endless run of %j overflow no stack", async (...shape) => {
	const text = grow(shape, STACK_SIZE);
	const { warnings } = await compact(conversation().user(text), {
		...setupFor("default"),
		replies: orValid(text),
	});
	expect(warnings).toEqual([]);
});

const SECRET_STARTS = [
	"sk-",
	"Bearer ",
	"Cookie: a=",
	"authorization: token ",
	"?sig=",
	"AGE-SECRET-KEY-",
	" --token ",
	"eyJaaaaaaaa.",
];

test.each(SECRET_STARTS)("an endless secret after %j is masked", async (start) => {
	expect((await maskSecrets(grow([start, "A1"], STACK_SIZE))).length).toBeLessThan(50);
});

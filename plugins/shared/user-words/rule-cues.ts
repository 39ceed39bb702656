/** Words that mark a sentence as a rule. They only decide what gives way first when there is too little room. */

/** Cues for languages that put spaces around words, and for those where a cue is part of a longer run of letters. */
function cues(words: string, fragments: string): RegExp {
	const list = (lines: string): string => lines.trim().replaceAll("\n", "|");
	return new RegExp(`(?<![\\p{L}\\p{N}_./-])(?:${list(words)})(?![\\p{L}\\p{N}_])|${list(fragments)}`, "iu");
}

/** The rule is meant to last. Lifting a rule lasts as well. */
const STANDING = cues(
	`
never(?! ?mind)|always|from now on|going forward|no longer|under no circumstances|at all times|forbidden|prohibited|not allowed|off limits
rules?(?=:)|(?:standing|ground|project|hard) rules?|remember|without (?:my|asking)|unless i|until i|ask (?:me )?(?:first|before)|you may now
nunca|jamás|jamais|siempre|sempre|toujours|a partir de (?:ahora|agora)|désormais|prohibido|proibido|interdit|vietato|regla|regra|règle|regola
non (?:\\p{L}{1,20} )?mai|d['’]ora in poi|nie|niemals|immer|ab (?:jetzt|sofort)|verboten|regel|nooit|altijd|aldrig|aldri|alltid|altid
koskaan|aina|nigdy|zawsze|nikdy|vždy|soha|mindig|niciodată|întotdeauna|asla|her zaman|yasak|jangan pernah|selalu|dilarang|không bao giờ|luôn
никогда|всегда|запрещено|запрещаю|правило|впредь|ніколи|завжди|заборонено|ποτέ|πάντα|לעולם|אף פעם|תמיד|هرگز|همیشه`,
	`
绝不|絕不|绝对不|絕對不|永远|永遠|始终|始終|禁止|严禁|嚴禁|一律|从现在|從現在|以后|以後|规则|規則|絶対|決して|常に|必ず|今後|ルール
절대|항상|반드시|앞으로|금지|규칙|ห้าม|เสมอ|कभी|हमेशा|أبدا|دائما|ممنوع`,
);

/** A prohibition, a demand or a preference, which may concern only the task at hand. */
const BINDING = cues(
	`
(?<!\\b(?:i|we|they) )(?:do not|don['’]?t)|must(?:n['’]t)?|shall not|should not|shouldn['’]t|avoid|prefer|make sure|only (?:use|touch|edit|change)|stop \\p{L}{1,20}ing
instead of|no (?:more|new|need)|important|keep|leave|no (?:hagas|uses|toques|cambies|modifiques|borres|subas|quiero)|debes?|evita|prefiero
não (?:faça|use|mexa|altere|quero)|evite|ne \\p{L}{1,20} pas|n['’]\\p{L}{1,20} pas|il faut|évite|non (?:fare|usare|toccare|modificare)|devi
bitte (?:nicht|keine?)|keinesfalls|darfst|darf|musst|muss|vermeide|mag niet|moet|får inte|måste|älä|musisz|nesmíš|sakın|jangan|harus|đừng|không được
нельзя|не (?:надо|нужно|делай|трогай|меняй|используй|удаляй)|обязательно|не можна|μην|אסור|نباید`,
	`
不要|不许|不許|不准|不得|不能|别|必须|必須|务必|務必|请勿|請勿|只用|ないで|てはいけ|べきでは|지 ?마|지 말|면 안|해야|อย่า|ต้อง|मत |يجب|لا ت`,
);

/** Where a sentence has a cue, and whether it is one of a lasting rule. */
export function ruleCue(sentence: string): { readonly index: number; readonly standing: boolean } | undefined {
	const standing = sentence.search(STANDING);
	const index = standing < 0 ? sentence.search(BINDING) : standing;
	return index < 0 ? undefined : { index, standing: standing >= 0 };
}

// Reads a JSON list of messages, and prints for each the kinds of its blocks and of their parts.
const { readFileSync } = require('node:fs');
const { parse } = require('@rocket.chat/message-parser');

const options = { colors: true, emoticons: true, katex: { dollarSyntax: true, parenthesisSyntax: true } };
const part = ({ type, value }) => (type === 'LINK' ? `LINK ${value.src.value}` : type);
const block = ({ type, value }) => `${type}: ${Array.isArray(value) ? value.map(part).join(' ') : ''}`;

const messages = JSON.parse(readFileSync(0, 'utf8'));
console.log(JSON.stringify(messages.map((message) => parse(message, options).map(block).join('\n'))));

import js from '@eslint/js';
import globals from 'globals';

// DSH loads a plugin's client as a plain script in the page.
const browserScripts = ['plugins/**/client.js', 'plugins/**/client/*.js'];

export default [
  { ignores: ['target/'] },
  js.configs.recommended,
  {
    rules: {
      eqeqeq: 'error',
      'no-shadow': 'error',
      'no-var': 'error',
      'prefer-const': 'error',
    },
  },
  { ignores: browserScripts, languageOptions: { globals: globals.nodeBuiltin } },
  {
    files: browserScripts,
    languageOptions: { sourceType: 'script', globals: { ...globals.browser, parts: 'readonly' } },
  },
];

export * from './bounds.ts';
export * from './equality.ts';
export * from './infix.ts';
export * from './json.ts';
export * from './kinds.ts';
export * from './paths.ts';
export * from './regex.ts';

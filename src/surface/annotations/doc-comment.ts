export * from '../../krl/syntax/doc-comment.ts';

export { Collection } from './collection.js';
export { project, type Detail } from './project.js';

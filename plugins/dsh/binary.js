// `ostler setup dsh` replaces this file with one that names the binary that ran it.
export const BINARY = 'ostler';

% The cheapest set of columns that touches every finding: a weighted hitting set.
%
% Input:  uses(Finding, Column)  dropping the column ends the finding
%         cost(Column, Cost)     a whole number; columns that must be kept have no cost and are never dropped
% Output: drop(Column)

{ drop(Column) } :- cost(Column, _).

% A finding whose columns must all be kept cannot be ended, so it asks for nothing.
endable(Finding) :- uses(Finding, Column), cost(Column, _).
:- endable(Finding), not drop(Column) : uses(Finding, Column).

% Cost comes first. Counting columns second keeps those that cost nothing from being dropped for nothing.
#minimize { Cost@2, Column : drop(Column), cost(Column, Cost) }.
#minimize { 1@1, Column : drop(Column) }.

#defined uses/2.
#defined cost/2.
#show drop/1.
